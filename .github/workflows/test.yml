name: Test and package

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, target: linux-x64, display: xvfb-run -a }
          - { os: macos-latest, target: darwin-arm64 }
          - { os: windows-latest, target: win32-x64 }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    env:
      # Desktop VS Code, through @vscode/test-electron.
      DRYDOCK_TEST_EDITOR: desktop
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
          cache: npm
      - name: Let commands be confined
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install -y bubblewrap
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: ${{ matrix.display }} npm test
      - run: npm run package -- --target ${{ matrix.target }} --repository ${{ github.server_url }}/${{ github.repository }}
      - if: runner.os == 'Linux'
        run: |
          npm run package -- --repository ${{ github.server_url }}/${{ github.repository }}
          npm run test:install
      - uses: actions/upload-artifact@v4
        with:
          name: vsix-${{ matrix.target }}
          path: "*.vsix"
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: screenshots-${{ matrix.target }}
          path: .cache/screenshots
          include-hidden-files: true
