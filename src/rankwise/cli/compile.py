"""`rankwise compile`"""


def compile() -> None:
    """Compile the kernels now, so that no later run has to, as when building an image."""
    from rankwise.demo.compiling import compile_kernels

    compile_kernels()
