"""`rankwise serve`"""

from typing import Annotated

from typer import Option

from rankwise.cli import options


def serve(
    model: options.ModelFile,
    port: Annotated[int, Option("--port", min=0, max=65535, help="0 takes a free one.")] = 8000,
    host: Annotated[str, Option("--host", help="0.0.0.0 serves other machines.")] = "127.0.0.1",
    token: Annotated[
        str | None, Option("--token", envvar="RANKWISE_TOKEN", help="Require this bearer token.")
    ] = None,
    max_n: Annotated[int, Option("--max-n", min=1, help="The longest list to give.")] = 1000,
    max_body: Annotated[int, Option("--max-body", min=1, help="The largest body, in bytes.")] = 8
    * 2**20,
    items: options.ItemsFile = None,
    distance: options.Distance = "cosine",
    group: options.Group = None,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
) -> None:
    """Serve a model over HTTP, with a page for looking at it."""
    from rankwise.core.extras import require_extra

    require_extra("serve", "Serving")
    from rankwise.cli.inputs import Inputs
    from rankwise.formats.loading import load
    from rankwise.serve import create_app, running

    with running.bound_socket(host, port) as bound:
        # One request is too small to share among threads, and requests run side by side.
        loaded = load(model, threads=1)
        known = Inputs(columns, encoding).items(items, distance, group)
        app = create_app(loaded, items=known, token=token, max_n=max_n, max_body=max_body)
        running.run(app, bound, has_token=token is not None)
