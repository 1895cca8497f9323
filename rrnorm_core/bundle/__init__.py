"""A bundle on disk: its manifest, its knowledge, and how one replaces another."""

from rrnorm_core.bundle.manifest import MANIFEST, Manifest, read_manifest

__all__ = ["MANIFEST", "Manifest", "read_manifest"]
