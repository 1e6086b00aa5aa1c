# Where each component comes from, and which of its values the flags of `assay bundle` set.
kind: ComponentRegistry
apiVersion: aicr.nvidia.com/v1alpha1
components:
  - name: agentgateway
    helm:
      defaultRepository: oci://cr.agentgateway.dev/charts
      defaultChart: agentgateway
      defaultVersion: v1.3.1
      defaultNamespace: agentgateway-system
    nodeScheduling:
      system:
        nodeSelectorPaths: [nodeSelector]
        tolerationPaths: [tolerations]

  - name: agentgateway-crds
    valueOverrideKeys: [agentgatewaycrds]
    helm:
      defaultRepository: oci://cr.agentgateway.dev/charts
      defaultChart: agentgateway-crds
      defaultVersion: v1.3.1
      defaultNamespace: agentgateway-system
    healthCheck: {assertFile: checks/agentgateway-crds/health-check.yaml}

  - name: aws-ebs-csi-driver
    valueOverrideKeys: [awsebscsidriver]
    helm:
      defaultRepository: https://kubernetes-sigs.github.io/aws-ebs-csi-driver
      defaultChart: aws-ebs-csi-driver
      defaultVersion: 2.59.0
      defaultNamespace: kube-system
    nodeScheduling:
      system:
        nodeSelectorPaths: [controller.nodeSelector]
        tolerationPaths: [controller.tolerations]

  - name: aws-efa
    valueOverrideKeys: [awsefa]
    helm:
      defaultRepository: https://aws.github.io/eks-charts
      defaultChart: aws-efa-k8s-device-plugin
      defaultVersion: v0.5.29
      defaultNamespace: kube-system
    nodeScheduling:
      accelerated:
        nodeSelectorPaths: [nodeSelector]
        tolerationPaths: [tolerations]

  - name: cert-manager
    valueOverrideKeys: [certmanager]
    helm:
      defaultRepository: https://charts.jetstack.io
      defaultChart: cert-manager
      defaultVersion: v1.20.2
      defaultNamespace: cert-manager
    nodeScheduling:
      system:
        nodeSelectorPaths:
          - nodeSelector
          - webhook.nodeSelector
          - cainjector.nodeSelector
          - startupapicheck.nodeSelector
        tolerationPaths:
          - tolerations
          - webhook.tolerations
          - cainjector.tolerations
          - startupapicheck.tolerations

  - name: dynamo-platform
    valueOverrideKeys: [dynamoplatform, dynamo]
    helm:
      defaultRepository: https://helm.ngc.nvidia.com/nvidia/ai-dynamo
      defaultChart: dynamo-platform
      defaultVersion: 1.2.1
      defaultNamespace: dynamo-system
    nodeScheduling:
      system:
        tolerationPaths: [dynamo-operator.controllerManager.tolerations]
    storageClassPaths: [nats.config.jetstream.fileStore.pvc.storageClassName]
    mixinSafeOverridePaths: [nats.config.jetstream.fileStore.pvc.storageClassName]

  - name: gke-nccl-tcpxo
    valueOverrideKeys: [gkenccltcpxo]
    helm:
      defaultNamespace: kube-system

  - name: gpu-operator
    valueOverrideKeys: [gpuoperator]
    helm:
      defaultRepository: https://helm.ngc.nvidia.com/nvidia
      defaultChart: gpu-operator
      defaultVersion: v26.3.3
      defaultNamespace: gpu-operator
    healthCheck: {assertFile: checks/gpu-operator/health-check.yaml}
    nodeScheduling:
      system:
        nodeSelectorPaths: [operator.nodeSelector]
        tolerationPaths: [operator.tolerations]
      accelerated:
        tolerationPaths: [daemonsets.tolerations]

  - name: grove
    helm:
      defaultRepository: oci://ghcr.io/ai-dynamo/grove
      defaultChart: grove-charts
      defaultVersion: v0.1.0-alpha.8
      defaultNamespace: dynamo-system
    nodeScheduling:
      system:
        tolerationPaths: [tolerations]

  - name: k8s-ephemeral-storage-metrics
    valueOverrideKeys: [k8sephemeralstoragemetrics]
    helm:
      defaultRepository: https://jmcgrath207.github.io/k8s-ephemeral-storage-metrics/chart
      defaultChart: k8s-ephemeral-storage-metrics
      defaultVersion: 1.19.2
      defaultNamespace: monitoring
    nodeScheduling:
      system:
        nodeSelectorPaths: [nodeSelector]
        tolerationPaths: [tolerations]

  - name: kai-scheduler
    valueOverrideKeys: [kaischeduler]
    helm:
      defaultRepository: oci://ghcr.io/kai-scheduler/kai-scheduler
      defaultChart: kai-scheduler
      defaultVersion: v0.14.1
      defaultNamespace: kai-scheduler
    nodeScheduling:
      system:
        nodeSelectorPaths: [global.nodeSelector]
        tolerationPaths: [global.tolerations]

  - name: kube-prometheus-stack
    valueOverrideKeys: [kubeprometheusstack, prometheus]
    helm:
      defaultRepository: https://prometheus-community.github.io/helm-charts
      defaultChart: kube-prometheus-stack
      defaultVersion: 84.4.0
      defaultNamespace: monitoring
    nodeScheduling:
      system:
        nodeSelectorPaths:
          - prometheusOperator.nodeSelector
          - prometheusOperator.admissionWebhooks.patch.nodeSelector
          - prometheus.prometheusSpec.nodeSelector
          - alertmanager.alertmanagerSpec.nodeSelector
          - grafana.nodeSelector
          - kube-state-metrics.nodeSelector
        tolerationPaths:
          - prometheusOperator.tolerations
          - prometheusOperator.admissionWebhooks.patch.tolerations
          - prometheus.prometheusSpec.tolerations
          - alertmanager.alertmanagerSpec.tolerations
          - grafana.tolerations
          - kube-state-metrics.tolerations
    storageClassPaths:
      - prometheus.prometheusSpec.storageSpec.volumeClaimTemplate.spec.storageClassName

  - name: kubeflow-trainer
    valueOverrideKeys: [kubeflowtrainer, trainer]
    helm:
      defaultRepository: oci://ghcr.io/kubeflow/charts
      defaultChart: kubeflow-trainer
      defaultVersion: 2.2.0
      defaultNamespace: kubeflow
    nodeScheduling:
      system:
        nodeSelectorPaths: [manager.nodeSelector]
        tolerationPaths: [manager.tolerations]

  - name: network-operator
    valueOverrideKeys: [networkoperator]
    helm:
      defaultRepository: https://helm.ngc.nvidia.com/nvidia
      defaultChart: network-operator
      defaultVersion: 26.4.1
      defaultNamespace: nvidia-network-operator
    nodeScheduling:
      system:
        nodeSelectorPaths: [operator.nodeSelector]
        tolerationPaths: [operator.tolerations]

  - name: nfd
    helm:
      defaultRepository: https://kubernetes-sigs.github.io/node-feature-discovery/charts
      defaultChart: node-feature-discovery
      defaultVersion: 0.19.0
      defaultNamespace: node-feature-discovery
    nodeScheduling:
      system:
        nodeSelectorPaths: [master.nodeSelector, gc.nodeSelector]
        tolerationPaths: [master.tolerations, gc.tolerations]
      accelerated:
        tolerationPaths: [worker.tolerations, topologyUpdater.tolerations]

  - name: nodewright-customizations
    valueOverrideKeys: [nodewrightcustomizations, skyhookcustomizations]
    helm:
      defaultNamespace: skyhook
    healthCheck: {assertFile: checks/nodewright-customizations/health-check.yaml}
    nodeScheduling:
      accelerated:
        nodeSelectorPaths: [nodeSelector]
        tolerationPaths: [tolerations]
    podScheduling:
      workload: {workloadSelectorPaths: [workloadSelector]}

  - name: nodewright-operator
    valueOverrideKeys: [nodewrightoperator, skyhookoperator]
    helm:
      defaultRepository: oci://ghcr.io/nvidia/nodewright/charts
      defaultChart: nodewright
      defaultVersion: v0.17.1
      defaultNamespace: skyhook
    healthCheck: {assertFile: checks/nodewright-operator/health-check.yaml}
    nodeScheduling:
      system:
        nodeSelectorPaths: [controllerManager.selectors]
        tolerationPaths: [controllerManager.tolerations]
      accelerated:
        taintStrPaths: [controllerManager.manager.env.runtimeRequiredTaint]
      nodeCountPaths: [estimatedNodeCount]

  - name: nvidia-dra-driver-gpu
    valueOverrideKeys: [nvidiadradrivergpu, dradriver]
    helm:
      defaultRepository: oci://registry.k8s.io/dra-driver-nvidia/charts
      defaultChart: dra-driver-nvidia-gpu
      defaultVersion: 0.4.1
      defaultNamespace: nvidia-dra-driver
    nodeScheduling:
      system:
        nodeSelectorPaths: [controller.nodeSelector]
        tolerationPaths: [controller.tolerations]
      accelerated:
        nodeSelectorPaths: [kubeletPlugin.nodeSelector]
        tolerationPaths: [kubeletPlugin.tolerations]

  - name: nvsentinel
    helm:
      defaultRepository: oci://ghcr.io/nvidia
      defaultChart: nvsentinel
      defaultVersion: v1.20.0
      defaultNamespace: nvsentinel
    nodeScheduling:
      system:
        nodeSelectorPaths: [global.systemNodeSelector]
        tolerationPaths: [global.systemNodeTolerations]

  - name: prometheus-adapter
    valueOverrideKeys: [prometheusadapter]
    helm:
      defaultRepository: https://prometheus-community.github.io/helm-charts
      defaultChart: prometheus-adapter
      defaultVersion: 5.3.0
      defaultNamespace: monitoring
    nodeScheduling:
      system:
        nodeSelectorPaths: [nodeSelector]
        tolerationPaths: [tolerations]

  - name: prometheus-operator-crds
    valueOverrideKeys: [prometheusoperatorcrds]
    helm:
      defaultRepository: https://prometheus-community.github.io/helm-charts
      defaultChart: prometheus-operator-crds
      defaultVersion: 28.0.1
      defaultNamespace: monitoring
    healthCheck: {assertFile: checks/prometheus-operator-crds/health-check.yaml}
