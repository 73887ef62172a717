"""Where builds and packages are kept between runs."""

from pathlib import Path


def cache_folder() -> Path:
    import platformdirs

    return platformdirs.user_cache_path("referee").resolve()
