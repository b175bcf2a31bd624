"""Which pretrained model we use, and how much of it."""

REPOSITORY = "facebook/dinov2-small"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"  # Apache-2.0
BLOCKS = 8  # of 12; the later ones cost time and retrieve no better, by day or night
WIDTH = 384
PATCH = 14  # pixels
