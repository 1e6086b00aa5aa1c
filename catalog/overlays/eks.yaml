kind: RecipeMetadata
apiVersion: aicr.nvidia.com/v1alpha1
metadata: {name: eks}
spec:
  criteria: {service: eks, fabric: efa}
  componentRefs:
    - name: aws-ebs-csi-driver
      expectedResources:
        - {kind: Deployment, name: ebs-csi-controller}
    - name: aws-efa
      valuesFile: components/aws-efa/values.yaml
      expectedResources:
        - {kind: DaemonSet, name: aws-efa-k8s-device-plugin}
    - name: kube-prometheus-stack
      overrides:
        prometheus:
          prometheusSpec:
            storageSpec:
              volumeClaimTemplate:
                spec:
                  storageClassName: gp2
                  accessModes: [ReadWriteOnce]
                  resources: {requests: {storage: 50Gi}}
  validation:
    conformance:
      checks: [cluster-autoscaling]
