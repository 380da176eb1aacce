apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: allocwatch
resources: [namespace.yaml, server.yaml, agent.yaml]
# Where you pushed the two images of docker/Dockerfile.
images:
  - {name: allocwatch-server, newName: registry.example.org/allocwatch-server, newTag: 0.1.0}
  - {name: allocwatch-agent, newName: registry.example.org/allocwatch-agent, newTag: 0.1.0}
