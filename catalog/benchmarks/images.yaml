# For the pods that only look: it needs a shell, and a C library that nvidia-smi can run on.
probe:
  image: nvcr.io/nvidia/cuda:12.4.1-base-ubuntu22.04
inference:
  image: nvcr.io/nvidia/ai-dynamo/vllm-runtime:1.2.1-cuda13
