# For Kubernetes 1.31 or later. The secret darkfork, with the redaction key, is made by
# hand: see docs/deploy.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [prod.yaml, test.yaml, weekly.yaml]

images:
  - {name: darkfork, newName: registry.example/darkfork, newTag: '1'}
  - {name: portfolio-prod, newName: registry.example/portfolio, newTag: '1'}
  - {name: portfolio-test, newName: registry.example/portfolio, newTag: '2'}

# A change to one gives it a new name, and so restarts the pods that use it. The first
# keeps its name, since the sidecars reload it.
configMapGenerator:
  - name: darkfork-config
    files: [darkfork.yaml]
    options: {disableNameSuffixHash: true}
  - name: darkfork-parity
    files: [parity.yaml]
  - name: darkfork-aws
    literals:
      - AWS_REGION=us-east-1
      - STREAM=my-stream
      - BUCKET=my-bucket
