"""Answers a question with a language model whose linear layers run on Smalti."""

import argparse

from transformers import AutoModelForCausalLM, AutoTokenizer, TextStreamer

import smalti.torch

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("prompt", nargs="?", default="Why is the sky blue?")
parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="or a folder")
parser.add_argument("--bits", type=int, choices=[8, 4], default=8)
parser.add_argument("--device", default="cpu", help="cpu or vulkan")
parser.add_argument("--tokens", type=int, default=100, help="the most to generate")
arguments = parser.parse_args()

tokenizer = AutoTokenizer.from_pretrained(arguments.model)
model = AutoModelForCausalLM.from_pretrained(arguments.model, dtype="float32")
smalti.torch.quantize(model, arguments.bits, device=arguments.device)

if tokenizer.chat_template:
    chat = [{"role": "user", "content": arguments.prompt}]
    inputs = tokenizer.apply_chat_template(
        chat, add_generation_prompt=True, return_dict=True, return_tensors="pt"
    )
else:
    inputs = tokenizer(arguments.prompt, return_tensors="pt")
streamer = TextStreamer(tokenizer, skip_prompt=True, skip_special_tokens=True)
model.generate(**inputs, max_new_tokens=arguments.tokens, streamer=streamer)
