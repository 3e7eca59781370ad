"""Serve a small real model locally, with no key: `python scripts/model.py [--small] [--port N] [--threads N]`."""

import argparse
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from convert_model import Precision, Weights, convert, download
from filelock import FileLock
from gguf import MODEL_ARCH

from jalon.core.base.errors import JalonError
from jalon.starter.programs import cache_folder, install

OLLAMA = "ollama ==0.24.0 cpu*"
USUAL_PORT = 11434
PARAMETERS = """
PARAMETER stop <|im_end|>
# A plan repeats its own keys and the request's values, which the usual penalty discourages.
PARAMETER repeat_penalty 1
PARAMETER num_ctx 8192
"""


@dataclass(frozen=True)
class LocalModel:
    title: str
    names: tuple[str, ...]
    """What Ollama serves it as. The first also names the Modelfile that holds its template."""
    weights: Weights


USUAL = LocalModel(
    "SmolLM3 3B",
    ("smollm3", "smollm2"),  # Projects that were set up for the earlier default name the second.
    Weights(
        "HuggingFaceTB/SmolLM3-3B",
        ("model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"),
        MODEL_ARCH.SMOLLM3,
        "smaug-bpe",
        Precision.Q4_0,
    ),
)
SMALL = LocalModel(
    "SmolLM2 135M",
    ("smollm2",),
    Weights("HuggingFaceTB/SmolLM2-135M-Instruct", ("model.safetensors",), MODEL_ARCH.LLAMA, "smollm", Precision.Q8_0),
)


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_until_listening(server: subprocess.Popen[bytes], port: int, log: Path) -> None:
    while not is_listening(port):
        if server.poll() is not None:
            raise JalonError(f"Ollama did not start: see {log}")
        time.sleep(0.1)


def build(ollama: Path, name: str, recipe: str, home: Path, environment: dict[str, str]) -> None:
    modelfile = home / "Modelfile"
    modelfile.write_text(recipe)
    made = subprocess.run([ollama, "create", name, "-f", modelfile], env=environment, capture_output=True)
    if made.returncode:
        raise JalonError(f"Ollama could not create the model: {made.stderr.decode(errors='replace')[-500:]}")


def create(ollama: Path, model: LocalModel, home: Path, environment: dict[str, str]) -> None:
    """Download the weights and quantise them into Ollama's own store. An interrupted download keeps its whole files."""
    say(f"Downloading {model.weights.repository} into {home}, once.")
    folder = home / "weights"
    download(model.weights, folder)
    say("Quantising it.")
    convert(model.weights, folder, folder / "model.gguf")
    build(ollama, model.names[0], f'FROM "{folder / "model.gguf"}"', home, environment)
    shutil.rmtree(folder)


def serve(model: LocalModel, port: int, threads: int) -> None:
    if is_listening(port):
        raise JalonError(f"Port {port} is taken, perhaps by another Ollama: stop that one, or pass --port.")
    name = model.names[0]
    home = cache_folder() / "models" / f"{name}-{model.title.split()[-1]}"
    home.mkdir(parents=True, exist_ok=True)
    ollama, log = install(OLLAMA) / "ollama", home / "ollama.log"
    environment = os.environ | {
        "OLLAMA_HOST": f"127.0.0.1:{port}",
        "OLLAMA_MODELS": str(home / "store"),
        "OLLAMA_KEEP_ALIVE": "1h",
        "OLLAMA_FLASH_ATTENTION": "0",  # It is made for GPUs, and slows a CPU down.
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_NOPRUNE": "1",  # Pruning at start would delete the blobs that a second copy of this script is writing.
    }
    with log.open("wb") as output:
        server = subprocess.Popen([ollama, "serve"], env=environment, stdout=output, stderr=output)
    try:
        wait_until_listening(server, port, log)
        with FileLock(home / "lock"):
            if subprocess.run([ollama, "show", name], env=environment, capture_output=True).returncode:
                create(ollama, model, home, environment)
            template = Path(__file__).with_name(f"{name}.Modelfile").read_text()
            recipe = f"FROM {name}\n{template}{PARAMETERS}PARAMETER num_thread {threads}\n"
            for each in model.names:
                build(ollama, each, recipe, home, environment)
        address = "" if port == USUAL_PORT else f"OLLAMA_BASE_URL=http://127.0.0.1:{port}/v1 "
        names = " and ".join(f"ollama:{each}" for each in model.names)
        print(f"Serving {model.title} as {names} on port {port}; Ctrl-C stops it. In another terminal:")
        print(f'  {address}jalon run "YOUR REQUEST" --model ollama:{name} --planning always', flush=True)
        server.wait()
        raise JalonError(f"Ollama stopped: see {log}")
    finally:
        server.terminate()
        server.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description="Serve SmolLM3 through Ollama, on loopback.")
    parser.add_argument("--small", action="store_true", help="the 135M model, which is only good for testing the wire")
    parser.add_argument("--port", type=int, default=USUAL_PORT)
    parser.add_argument("--threads", type=int, default=min(os.cpu_count() or 2, 8), help="no more than the idle cores")
    options = parser.parse_args()
    if options.threads < 1:
        parser.error("--threads must be at least 1")
    if not 0 < options.port < 65536:
        parser.error("--port must be between 1 and 65535")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        serve(SMALL if options.small else USUAL, options.port, options.threads)
    except KeyboardInterrupt:
        say("Stopped.")
    except JalonError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
