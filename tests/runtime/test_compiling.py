import re
from pathlib import Path

import bnkit
from bnkit.runtime.compiling import KERNEL_FOLDERS

PACKAGE = Path(bnkit.__file__).parent


def test_the_cache_key_covers_every_file_that_is_compiled():
    compiled = re.compile(r"^@(\w*[kK]ernel\w*|allocating|in_place|inlined)\b", re.MULTILINE)
    files = [path for path in PACKAGE.rglob("*.py") if compiled.search(path.read_text("utf-8"))]
    folders = [PACKAGE / name for name in KERNEL_FOLDERS]
    assert files and all(folder.is_dir() for folder in folders)
    assert [path for path in files if not any(map(path.is_relative_to, folders))] == []
