name: Release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/test.yaml

  release:
    needs: test
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    permissions:
      contents: write
    env:
      VERSION: ${{ github.ref_name }}
      RELEASE_URL: ${{ github.server_url }}/${{ github.repository }}/releases/download/${{ github.ref_name }}
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
          cache: false
      - run: make dist-all

      - name: Publish the archives, charts and manifests
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh release create "$VERSION" --verify-tag --generate-notes --prerelease=${{ contains(github.ref_name, '-') }} \
            dist/*.tar.gz dist/checksums.txt dist/charts/*.tgz dist/krew/*.yaml

  # krew reads only an index's default branch, so the index is a repository of its own.
  # The job takes the published manifests, so that it can be run again by itself.
  index:
    needs: release
    if: vars.KREW_INDEX_REPOSITORY != '' && !contains(github.ref_name, '-')
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v5
        with:
          repository: ${{ vars.KREW_INDEX_REPOSITORY }}
          token: ${{ secrets.KREW_INDEX_TOKEN }}
      - name: Update the krew index
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh release download "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --pattern '*.yaml' --dir plugins --clobber
          git add plugins
          git diff --cached --quiet || git -c user.name=Kubestead -c user.email= commit --message "Kubestead $GITHUB_REF_NAME"
          git push
