"""Tell the host what to type when bubblewrap is installed but fails."""

import os
import re
from pathlib import Path

_DOCKER = (
    "Start the container with permission to make a sandbox: docker run --security-opt seccomp=unconfined "
    "--security-opt apparmor=unconfined --security-opt systempaths=unconfined … (for Podman: "
    "--security-opt unmask=ALL)"
)
_APPARMOR = """AppArmor keeps it from making user namespaces. To allow that:
  echo 'abi <abi/4.0>, profile referee-bwrap {bwrap} flags=(unconfined) {{ userns, }}' \
| sudo tee /etc/apparmor.d/referee-bwrap
  sudo apparmor_parser -r /etc/apparmor.d/referee-bwrap"""
_SWITCHED_OFF = "User namespaces are switched off. To switch them on: sudo sysctl "
# A kernel setting, the value of it that stops bubblewrap, and the cure.
_SETTINGS = (
    ("kernel/apparmor_restrict_unprivileged_userns", "1", _APPARMOR),
    ("kernel/unprivileged_userns_clone", "0", f"{_SWITCHED_OFF}kernel.unprivileged_userns_clone=1"),
    ("user/max_user_namespaces", "0", f"{_SWITCHED_OFF}user.max_user_namespaces=15000"),
)


def advice(bwrap: str, complaint: str, root: Path = Path("/")) -> str:
    """Return the cure for `complaint`, which is what bubblewrap said."""
    if not re.search(r"not permitted|permission|namespace|no space left", complaint, re.IGNORECASE):
        return "It must be version 0.6 or newer; see docs/host/sandbox.md."
    in_container = any(os.path.exists(root / sign) for sign in (".dockerenv", "run/.containerenv"))
    # A container covers parts of /proc, and the kernel then refuses a fresh one.
    cures = [_DOCKER] if in_container or "mount proc" in complaint else []
    for setting, value, cure in _SETTINGS:
        file = root / "proc/sys" / setting
        if os.access(file, os.R_OK) and file.read_text(encoding="utf-8").strip() == value:
            cures.append(cure.format(bwrap=os.path.realpath(bwrap)))
    return "\n".join(cures) or "It must be allowed to make user namespaces; see docs/host/sandbox.md."
