"""Provide the linkage methods. Each subpackage exports a METHOD, which `registry.BUILT_IN` lists."""
