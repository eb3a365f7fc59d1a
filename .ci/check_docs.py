"""Runs the fenced code blocks of Markdown pages, as CONTRIBUTING.md describes, and lists those that it does not run.

Run it with a Python that has tilefeed, torch and transformers. It exits with 77 if all is well but the blocks that need
a GPU were skipped for want of a simulator.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

ROOT = Path(__file__).resolve().parent.parent
SKIPPED = 77
TIMEOUT_SECONDS = 300
FENCE = re.compile(r"^(?:<!-- (?P<marker>[^\n]*) -->\n)?```(?P<language>[^\n]*)\n(?P<code>.*?)^```$", re.M | re.S)


class DocsError(Exception):
    """A page is wrong."""


@dataclass(frozen=True)
class Block:
    page: Path
    line: int
    """That of its first line of code."""
    language: str
    code: str
    needs_gpu: bool
    why_not_run: str

    def __str__(self) -> str:
        return f"{self.page}:{self.line}"


def read_blocks(page: Path) -> Iterator[Block]:
    """A block with no language is a drawing, and is left out."""
    text = page.read_text()
    fences = list(FENCE.finditer(text))
    if 2 * len(fences) != len(re.findall(r"^[ >]*```", text, re.M)):
        raise DocsError(f"{page}: a fence is indented or is not closed")
    for fence in fences:
        marker, language, code = fence["marker"] or "", fence["language"], fence["code"]
        line = text.count("\n", 0, fence.start("code")) + 1
        reason = marker.removeprefix("not run: ") if marker.startswith("not run: ") else ""
        if marker not in ("", "needs a GPU") and not reason:
            raise DocsError(f"{page}:{line}: the marker must be 'needs a GPU' or 'not run: REASON'")
        if language in ("sh", "console") and not re.search(r"^(\$ )?tilefeed ", code, re.M):
            reason = reason or "it does not call tilefeed"
        if not reason and language not in ("", "python", "sh", "console", "cpp", "cmake"):
            raise DocsError(f"{page}:{line}: nothing runs {language}, so mark the block 'not run: REASON'")
        if language:
            yield Block(page, line, language, code, marker == "needs a GPU", reason)


def at_their_lines(blocks: Sequence[Block]) -> str:
    """One script, in which each line has the number that it has in the page."""
    text = ""
    for block in blocks:
        text += "\n" * (block.line - 1 - text.count("\n")) + block.code
    return text


def cpp_program(blocks: Sequence[Block]) -> str:
    """Each fragment is a scope inside the one before it, so it may use the earlier names and declare them again."""
    include = re.compile(r"^#include .*$", re.M)
    if "int main(" in blocks[0].code:
        return blocks[0].code
    includes = "\n".join(line for block in blocks for line in include.findall(block.code))
    body = "".join(f'{{\n#line {block.line} "{block.page}"\n{include.sub("", block.code)}' for block in blocks)
    return f"{includes}\nint main() {body}{'}' * len(blocks)}\n"


def make_example_files(folder: Path) -> None:
    """The files that the examples name. All but the sample page are small, since the simulator is slow."""
    shutil.copytree(ROOT / "samples", folder / "samples")
    for name in ("page.png", "a.png", "b.png"):
        shutil.copy(ROOT / "samples/page.png", folder / name)
    with Image.open(folder / "page.png") as page:
        small = page.convert("RGB").resize((124, 175))
    (folder / "scans").mkdir()
    small.save(folder / "scans/cover.png")
    small.save(folder / "scans/back.jpg")
    small.save(folder / "report.pdf", save_all=True, append_images=[small] * 3)
    (folder / "InternVL3-8B-hf").mkdir()
    (folder / "InternVL3-8B-hf/preprocessor_config.json").write_text(
        '{"image_processor_type": "GotOcr2ImageProcessor", "processor_class": "InternVLProcessor", "size": 448}'
    )


@dataclass(frozen=True)
class Runner:
    prefix: Path
    ruff: Path
    simulator: Path
    cmake_lines: str
    """They find tilefeed, and link it to a target named `app`."""

    def call(self, what: object, command: Sequence[str | Path], folder: Path, status: int = 0, stdin: str = "") -> str:
        """Returns all that the command prints. A real GPU is hidden, so that a page prints the same everywhere."""
        environment = os.environ | {
            "PATH": f"{self.prefix / 'bin'}{os.pathsep}{os.environ['PATH']}",
            "HF_HUB_OFFLINE": "1",
            "HF_HUB_CACHE": str(folder / "hub"),
        }
        if command[0] != self.simulator:
            environment["CUDA_VISIBLE_DEVICES"] = ""
        try:
            result = subprocess.run(
                command,
                cwd=folder,
                env=environment,
                input=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                timeout=TIMEOUT_SECONDS,
                check=False,
            )
        except subprocess.TimeoutExpired as error:
            raise DocsError(f"{what}: it ran for over {TIMEOUT_SECONDS} s") from error
        if result.returncode != status:
            raise DocsError(f"{what}: the exit status is {result.returncode}, not {status}\n{result.stdout}")
        return result.stdout

    def launcher(self, blocks: Sequence[Block], *options: str) -> list[str | Path]:
        return [self.simulator, *options] if any(block.needs_gpu for block in blocks) else []

    def check_without_running(self, block: Block) -> None:
        if block.language == "python":
            ruff = ["check", "--isolated", "--no-cache", "--select=F821", f"--stdin-filename={block.page}.py"]
            self.call(block, [self.ruff, *ruff], ROOT, stdin=at_their_lines([block]))
        elif block.language == "sh":
            self.call(block, ["bash", "-n"], ROOT, stdin=block.code)

    def run_python(self, blocks: Sequence[Block], folder: Path) -> None:
        script = folder / f"{blocks[0].page.name}.py"
        script.write_text(at_their_lines(blocks))
        self.call(blocks[0].page, [*self.launcher(blocks, "--torch"), sys.executable, script], folder)

    def run_shell(self, block: Block, folder: Path) -> None:
        bash = [*self.launcher([block]), "bash", "-euo", "pipefail", "-c"]
        if block.language == "sh":
            self.call(block, [*bash, block.code], folder)
            return
        for exchange in re.split(r"^\$ ", block.code, flags=re.M)[1:]:
            command, *shown = exchange.splitlines()
            fails = bool(shown) and shown[-1].startswith("tilefeed: ")
            output = self.call(f"{block}: {command}", [*bash, command], folder, status=int(fails))
            rest = iter(output.splitlines())
            for line in shown:
                pattern = ".*".join(map(re.escape, line.split("...")))
                if not any(re.fullmatch(pattern, printed) for printed in rest):
                    raise DocsError(f"{block}: {command}\ndoes not print\n{line}\nbut\n{output}")

    def run_cpp(self, blocks: Sequence[Block], folder: Path) -> None:
        """A block with a `main` is a program, and the page's other blocks together are one more."""
        programs = [[block] for block in blocks if "int main(" in block.code]
        if fragments := [block for block in blocks if [block] not in programs]:
            programs.append(fragments)
        project = "cmake_minimum_required(VERSION 3.25)\nproject(docs LANGUAGES CXX)\n"
        for number, program in enumerate(programs):
            name, source = f"app{number}", cpp_program(program)
            (folder / f"{name}.cpp").write_text(source)
            project += f"add_executable({name} {name}.cpp)\n" + re.sub(r"\bapp\b", name, self.cmake_lines)
            if "<cuda_runtime.h>" in source:
                project += f"target_link_libraries({name} PRIVATE CUDA::cudart)\n"
        (folder / "CMakeLists.txt").write_text(project)
        page = blocks[0].page
        self.call(page, ["cmake", "-S.", "-Bbuild", "-GNinja", f"-DCMAKE_PREFIX_PATH={self.prefix}"], folder)
        self.call(page, ["cmake", "--build", "build"], folder)
        for number, program in enumerate(programs):
            self.call(program[0], [*self.launcher(program), folder / f"build/app{number}"], folder)

    def passes(self, blocks: Sequence[Block]) -> bool:
        """Runs one page's blocks of one language, in a folder of their own, and prints the result."""
        start, first = time.monotonic(), blocks[0]
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            make_example_files(folder)
            try:
                if first.language == "python":
                    self.run_python(blocks, folder)
                elif first.language == "cpp":
                    self.run_cpp(blocks, folder)
                else:
                    for block in blocks:
                        self.run_shell(block, folder)
            except DocsError as error:
                print(f"FAILED   {error}", flush=True)
                return False
        print(f"ran      {first.page}: {len(blocks)} {first.language}, {time.monotonic() - start:.0f} s", flush=True)
        return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prefix", type=Path, required=True, help="where tilefeed is installed")
    parser.add_argument("--ruff", type=Path, required=True)
    parser.add_argument("--simulator", type=Path, required=True, help="ptxsim's launcher, which may be absent")
    parser.add_argument("pages", type=Path, nargs="+")
    options = parser.parse_args()

    install = ROOT / "docs/install.md"
    cmake = next(block for block in read_blocks(install) if block.language == "cmake" and not block.why_not_run)
    runner = Runner(options.prefix.resolve(), options.ruff.absolute(), options.simulator.absolute(), cmake.code)
    jobs: defaultdict[tuple[Path, str], list[Block]] = defaultdict(list)
    status = 0
    for block in (block for page in options.pages for block in read_blocks(page)):
        if block.why_not_run:
            runner.check_without_running(block)
            print(f"not run  {block}: {block.why_not_run}", flush=True)
        elif block.needs_gpu and not runner.simulator.exists():
            print(f"skipped  {block}: there is no {options.simulator}", flush=True)
            status = SKIPPED
        elif block.language != "cmake":
            jobs[block.page, block.language.replace("console", "sh")].append(block)
        elif block.code != cmake.code:
            raise DocsError(f"{block}: only the CMake lines at {cmake} are used, so mark these 'not run: REASON'")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(runner.passes, jobs.values()))
    return status if all(results) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except DocsError as failure:
        sys.exit(f"FAILED   {failure}")
