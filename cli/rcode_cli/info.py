"""rcode info"""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

import click

from rcode.api import inspection
from rcode.api.inspection import FrameInfo, Info
from rcode_cli import messages, options, sources

_MOST_FRAMES = 10  # without -v
_MOST_MODELS = 5


@click.command(short_help="Show what compressed files hold.")
@sources.files_argument
@sources.recursive_option
@click.option("-v", "--verbose", is_flag=True, help="List every frame and block.")
@options.as_json
def info(files: tuple[str, ...], recursive: bool, verbose: bool, as_json: bool) -> None:
    """Show the sizes, the frames and the models of each FILE. Nothing is decoded or checked.

    With --json, each file is one object on a line of its own.
    """

    def show(source: sources.Input) -> bool:
        found = inspection.info(source.stream)
        if as_json:
            click.echo(json.dumps(_as_dict(source.name, found)))
        else:
            click.echo("\n".join(map(messages.printable, _lines(source.name, found, verbose))))
        return True

    sources.for_each(files, show, recursive=recursive, compressed=True)


def _as_dict(name: str, found: Info) -> dict[str, Any]:
    frames = [
        frame._asdict()
        | {"dtype": str(frame.dtype), "blocks": [block._asdict() for block in frame.blocks]}
        for frame in found.frames
    ]
    return {
        "file": name,
        "original_bytes": found.original_bytes,
        "compressed_bytes": found.compressed_bytes,
        "finished": found.is_finished,
        "frames": frames,
    }


def _lines(name: str, found: Info, verbose: bool) -> Iterator[str]:
    yield f"{name}: {messages.sizes(found.original_bytes, found.compressed_bytes)}"
    if not found.is_finished:
        yield "  unfinished: its writer is still at work or was stopped"
    shown = found.frames if verbose else found.frames[:_MOST_FRAMES]
    number = 0
    for frame in shown:
        yield f"  {_content(frame)}"
        if verbose:
            for number, block in enumerate(frame.blocks, number + 1):  # noqa: B020
                sizes = messages.sizes(block.original_bytes, block.payload_bytes)
                yield f"    block {number}: {sizes}, {block.description}"
                yield f"      rule: {block.rule}"
            continue
        models = Counter((block.description, block.rule) for block in frame.blocks)
        for (description, rule), count in models.most_common(_MOST_MODELS):
            yield f"    {count:,} {'block' if count == 1 else 'blocks'}: {description}"
            yield f"      rule: {rule}"
        if len(models) > _MOST_MODELS:
            yield "    and others, which -v lists"
    if len(shown) < len(found.frames):
        yield f"  and {len(found.frames) - len(shown):,} more frames, which -v lists"


def _content(frame: FrameInfo) -> str:
    if frame.kind == "sparse":
        return "sparse matrix: its outline here, and its entries in the next three frames"
    if frame.kind == "mapping":
        return "mapping: its names here, and its entries in the next frames"
    if frame.kind == "sparse rows":
        return f"sparse matrix: {frame.original_bytes:,} bytes of entries"
    if frame.kind == "bytes":
        return f"{frame.original_bytes:,} bytes"
    if frame.kind == "reordered":
        return f"{frame.original_bytes:,} bytes, coded in another order"
    return f"{frame.kind}: {frame.dtype}, shape {frame.shape}"
