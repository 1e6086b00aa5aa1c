kind: RecipeMetadata
apiVersion: aicr.nvidia.com/v1alpha1
metadata: {name: gb300-eks-ubuntu-inference-dynamo}
spec:
  base: gb300-eks-ubuntu-inference
  criteria: {service: eks, accelerator: gb300, intent: inference, os: ubuntu, platform: dynamo, fabric: efa}
  mixins: [platform-dynamo, nats-on-ebs]
  notes: [The authors of assay have not deployed this recipe on GB300 hardware.]
  validation:
    conformance:
      checks: [gang-scheduling, robust-controller, secure-accelerator-access]
    performance:
      checks: [inference-perf]
      constraints:
        - {name: inference-model, value: Qwen/Qwen3-8B}
        # Twice this swamps the single frontend.
        - {name: inference-concurrency-per-gpu, value: "128"}
        - {name: inference-throughput, value: ">= 60000"}
        - {name: inference-ttft-p99, value: "<= 2000"}
