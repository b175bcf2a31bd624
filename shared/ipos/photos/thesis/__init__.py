"""BoWLocator and its variants, as published in the iPoS thesis. Section numbers refer to it."""
