export interface Release {
  version: string;
  url: string;
  /** By Node's platform and architecture. */
  archives: Record<string, { platform: string; sha256: string }>;
}

export const RELEASE: Release = {
  version: '1.7.0',
  url: 'https://github.com/temporalio/cli/releases/download',
  archives: {
    'linux-x64': {
      platform: 'linux_amd64',
      sha256: '8b5de72e622f4ae062d0d5d948ca398de6212d63b2f25766a1cb810a3dc2d0ed',
    },
    'linux-arm64': {
      platform: 'linux_arm64',
      sha256: 'f78d8cf0353b4e04c9024f11e66eaba372f07efe9956de0f41cf03bd31c302f3',
    },
    'darwin-x64': {
      platform: 'darwin_amd64',
      sha256: 'a289156e464bdbb667a125b5e94abeab98a74814771ea4828731970cab4e907c',
    },
    'darwin-arm64': {
      platform: 'darwin_arm64',
      sha256: '88a59ea7b1a51309a873e2a914360865123d5b36528d55f8d7c34c6d79007fda',
    },
  },
};
