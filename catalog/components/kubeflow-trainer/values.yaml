fullnameOverride: kubeflow-trainer
