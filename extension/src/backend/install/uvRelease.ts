// Names the one release of uv that the extension may download.
// To update it, copy each wheel's address and checksum from https://pypi.org/simple/uv/.

export interface Download {
  url: string;
  sha256: string;
}

export const UV_VERSION = "0.13.15";

/** The keys are Node's platform and architecture. The Linux builds are static, so any libc will do. */
export const UV_WHEELS: Record<string, Download> = {
  "darwin-arm64": {
    url: "https://files.pythonhosted.org/packages/11/e6/4aa347863e6dfd61e834e529ea8b0d16e357cc798ced8af406cc13cb1f35/uv-0.13.15-py3-none-macosx_11_0_arm64.whl",
    sha256: "ad07db18d9b73584fdd080232756121175c8444f09a1c2198c5652f5ff28a796", // pragma: allowlist secret
  },
  "darwin-x64": {
    url: "https://files.pythonhosted.org/packages/56/40/51cc69e0b10352e7904b3fa2e578449d829326d49e7ad29a1d5e0c49673e/uv-0.13.15-py3-none-macosx_10_12_x86_64.whl",
    sha256: "c3ca48aa0e7c8a9af3af6317f4e9c7be139df337a0bb3c6259512cc650f18680", // pragma: allowlist secret
  },
  "linux-arm64": {
    url: "https://files.pythonhosted.org/packages/eb/ef/2ebbe782b2304724c8b3db79e7913fec08700491b8b5367c8eb36055b763/uv-0.13.15-py3-none-manylinux2014_aarch64.manylinux_2_17_aarch64.musllinux_1_1_aarch64.whl",
    sha256: "90cdd39dec3db716a6cfcc3b90747c380c47ec5b5996f3c68df472f58ec34e77", // pragma: allowlist secret
  },
  "linux-x64": {
    url: "https://files.pythonhosted.org/packages/7c/d5/3eb6498bfbad205c966a9f3512d7d49581cb8f4f9e2e5fccb74ad2805266/uv-0.13.15-py3-none-musllinux_1_1_x86_64.whl",
    sha256: "cbcd4a8fac06e9877de0351aca0dc0a5960cbf4fb56a4033cdc294ffa5e63a18", // pragma: allowlist secret
  },
  "win32-arm64": {
    url: "https://files.pythonhosted.org/packages/ec/f1/c538715e3d99e2426567d5d5ad551b97f2aef2015f8365502c8c0ab5fbd5/uv-0.13.15-py3-none-win_arm64.whl",
    sha256: "cc51dc81a84f4213d005ba6f81e024da00b7e9ef9730c7f839c357b65ab8f9f1", // pragma: allowlist secret
  },
  "win32-x64": {
    url: "https://files.pythonhosted.org/packages/c6/3b/0c1e2fe29bb0d87f6ba80b278c70f1d6b773646b548c56e8c99c5e48ac4c/uv-0.13.15-py3-none-win_amd64.whl",
    sha256: "6183584b554ee33119f58fde4fb7b30bbabc31515a8b4f6bcc7933dc9810c97b", // pragma: allowlist secret
  },
};
