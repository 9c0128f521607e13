"""Embeds sentences with an ONNX encoder, and prints how alike they are.

Needs `pip install onnx transformers`.
"""

import argparse
from pathlib import Path

import numpy as np
from transformers import PreTrainedTokenizerFast

import smalti.onnx

SENTENCES = [
    "A man is playing the guitar on stage.",
    "The musician performs for a crowd.",
    "It will rain in the north tomorrow.",
    "Tomorrow's forecast is wet and windy.",
]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("sentences", nargs="*", default=SENTENCES)
parser.add_argument("--model", default="Xenova/all-MiniLM-L6-v2", help="a hub name or a folder")
parser.add_argument("--file", default="onnx/model.onnx", help="the ONNX file within it")
parser.add_argument("--device", default="cpu")
arguments = parser.parse_args()


def find(name: str) -> str:
    if Path(arguments.model).is_dir():
        return str(Path(arguments.model) / name)
    from huggingface_hub import hf_hub_download

    return str(hf_hub_download(arguments.model, name))


tokenizer = PreTrainedTokenizerFast(tokenizer_file=find("tokenizer.json"), pad_token="[PAD]")
tokens = tokenizer(
    arguments.sentences, padding=True, return_token_type_ids=True, return_tensors="np"
)

session = smalti.onnx.InferenceSession(find(arguments.file), arguments.device)
states = session.run(None, {port.name: tokens[port.name] for port in session.get_inputs()})[0]

# A sentence's embedding points along the mean of its tokens' states.
embeddings = (states * tokens["attention_mask"][..., None]).sum(axis=1)
embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True)
for sentence, cosines in zip(arguments.sentences, embeddings @ embeddings.T, strict=True):
    print(*(f"{cosine:5.2f}" for cosine in cosines), "", sentence)
