"""Evidence of the sizes that the real sets give."""

from ipos.photos.fused.observe import Evidence

CHANCE = Evidence(
    votes=4,
    verified_votes=0,
    keypoints=0,
    shift=0,
    patches=5,
    patch_votes=5,
    same_light=0.2,
    glanced=False,
    twins=0,
    variety=0.73,
    impostor_votes=5,
    shared_keypoints=25,
    places=8,
    photo=0,
)
BY_NIGHT = CHANCE._replace(votes=9, patches=35, patch_votes=60)
TWIN = CHANCE._replace(votes=12, verified_votes=7, keypoints=25, shift=80)
TWIN = TWIN._replace(patches=50, patch_votes=20, same_light=0.85, twins=0.5, variety=0.71)
BY_DETAIL = TWIN._replace(votes=100, verified_votes=70, keypoints=100, patch_votes=60)
