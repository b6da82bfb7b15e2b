"""User similarity networks from who-liked-what data, and recommendations by walking on them.

Names are imported on first use, so that importing simnet, and ``simnet --help``, cost nothing.
"""

from __future__ import annotations

import lazy_loader

__version__ = "0.2.0"

# The public names are listed once, in __init__.pyi, where editors and type checkers see them too.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
