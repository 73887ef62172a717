"""Say where builds and packages are kept between runs, and for how long."""

from pathlib import Path

# How long whatever is not used is kept.
CACHE_DAYS = 30


def cache_folder() -> Path:
    import platformdirs

    return platformdirs.user_cache_path("referee").resolve()
