fullnameOverride: aws-efa-k8s-device-plugin
