apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: pending-pods
resources:
  - namespace.yaml
  - manifests.yaml
images:
  # No image is published: put the one that you built and pushed in newName.
  - name: localhost/pending-pods-exporter
    newName: localhost/pending-pods-exporter
