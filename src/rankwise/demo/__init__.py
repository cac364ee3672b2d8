"""Every kind of job on generated data: the demo, and compiling ahead of time."""
