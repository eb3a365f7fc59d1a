"""Pages to SmolVLM's image embeddings. The pixels go up to the GPU once, and nothing comes back before the end.

python examples/smolvlm_tower.py samples/page.png
"""

import argparse
from collections.abc import Sequence
from typing import Any

import torch
import transformers

import tilefeed


def tower(model: Any, tiles: torch.Tensor) -> torch.Tensor:
    """[tiles, 3, 512, 512] to [tiles, 64, hidden], which take the place of the prompt's image tokens.

    The model's own `get_image_features` looks for tiles of padding, and waits for the GPU to learn how many there are.
    A batch that is not padded has none, so this calls the parts that come after that search.
    """
    vision = model.vision_model
    patches = vision.embeddings.patch_embedding(tiles).flatten(2).transpose(1, 2)
    hidden = vision.encoder(inputs_embeds=patches + vision.embeddings.position_embedding.weight).last_hidden_state
    return model.connector(vision.post_layernorm(hidden))


def embed(model: Any, recipe: tilefeed.Recipe, pages: Sequence[Any]) -> list[torch.Tensor]:
    """The embeddings of each page, [tokens, hidden], on the model's device."""
    tiles, plan = tilefeed.preprocess(pages, recipe, device=model.device, dtype=model.dtype)
    with torch.inference_mode():
        embeddings = tower(model, tiles)
    # The plan is host data, so cutting the result into pages needs nothing from the GPU.
    return list(embeddings.flatten(0, 1).split([page.tokens for page in plan.images]))


def main() -> None:
    parser = argparse.ArgumentParser(description="Prints the shape of each page's SmolVLM-256M embeddings.")
    parser.add_argument("files", nargs="+", help="images or documents")
    parser.add_argument("--device", default="cuda")
    arguments = parser.parse_args()
    model = transformers.AutoModel.from_pretrained("HuggingFaceTB/SmolVLM-256M-Instruct", dtype=torch.bfloat16)
    model.to(arguments.device)
    for file in arguments.files:
        for number, page in enumerate(tilefeed.Document(file), 1):
            [embeddings] = embed(model, tilefeed.Recipe("smolvlm"), [page])
            print(f"{file}, page {number}: {tuple(embeddings.shape)} on {embeddings.device}")


if __name__ == "__main__":
    main()
