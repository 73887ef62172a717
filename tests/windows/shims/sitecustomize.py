"""Every Python under Wine runs this. Wine 8 lacks CopyFile2, and shutil manages without it."""

import _winapi

del _winapi.CopyFile2
