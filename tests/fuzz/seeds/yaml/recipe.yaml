kind: RecipeResult
criteria: {service: eks}
componentRefs:
- &a {name: a, source: "oci://h/c", version: v1.0.0, overrides: {x: [1, "2", ~]}, dependencyRefs: [b]}
- {name: b, valuesFile: components/nfd/values.yaml, preKustomizations: ["https://h/o/r/p?ref=v1.0.0"],
   manifestFiles: [components/gpu-operator/manifests/critical-pods.yaml]}
- {<<: *a, name: c}
