"""Runs `vllm launch render`, which turns a chat request into token ids and tensors with no GPU."""

import base64
import contextlib
import io
import json
import os
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from PIL import Image

PORT = 8100
START_SECONDS = 600


def environment(with_plugin: bool) -> dict[str, str]:
    """By default vLLM reports its usage and looks for a route outside, so it starts only where there is none."""
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        raise RuntimeError("run this through scripts/test-vllm, which makes a network namespace with only loopback")
    quiet = {"VLLM_NO_USAGE_STATS": "1", "DO_NOT_TRACK": "1", "HF_HUB_OFFLINE": "1", "VLLM_HOST_IP": "127.0.0.1"}
    no_gpu = {"VLLM_TARGET_DEVICE": "cpu", "CUDA_VISIBLE_DEVICES": ""}
    return {**os.environ, **quiet, **no_gpu, "TILEFEED_VLLM": str(int(with_plugin))}


def _encoded(image: Image.Image) -> str:
    image.save(file := io.BytesIO(), "JPEG", quality=90)
    return base64.b64encode(file.getvalue()).decode()


def chat(images: list[Image.Image], frames: list[Image.Image]) -> bytes:
    parts: list[Any] = [
        {"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{_encoded(image)}"}} for image in images
    ]
    if frames:
        parts.append(
            {"type": "video_url", "video_url": {"url": f"data:video/jpeg;base64,{','.join(map(_encoded, frames))}"}}
        )
    return json.dumps({"messages": [{"role": "user", "content": [*parts, {"type": "text", "text": "Read"}]}]}).encode()


def _ask(path: str, body: bytes | None = None) -> bytes:
    request = urllib.request.Request(f"http://127.0.0.1:{PORT}{path}", body, {"Content-Type": "application/json"})
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            return bytes(response.read())
    except urllib.error.HTTPError as error:
        raise RuntimeError(error.read()[:999]) from None


@contextlib.contextmanager
def render_server(model: Path, with_plugin: bool, log: Path) -> Iterator[Callable[[bytes], bytes]]:
    """Gives a function from a `chat` to its answer. The server has no cache, so each request is preprocessed."""
    command = [
        Path(sys.executable).with_name("vllm"),
        "launch",
        "render",
        model,
        "--host",
        "127.0.0.1",
        f"--port={PORT}",
    ]
    flags = ["--max-model-len=32768", "--mm-processor-cache-gb=0"]
    with (
        log.open("w") as file,
        subprocess.Popen(
            [*map(str, command), *flags], env=environment(with_plugin), stdout=file, stderr=file
        ) as server,
    ):
        try:
            deadline = time.monotonic() + START_SECONDS
            while True:
                with contextlib.suppress(urllib.error.URLError):
                    _ask("/health")
                    break
                if server.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"vLLM did not start:\n{log.read_text()[-3000:]}")
                time.sleep(0.5)
            yield lambda body: _ask("/v1/chat/completions/render", body)
        finally:
            server.terminate()
