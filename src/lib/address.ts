const LOOPBACK_HOSTNAME = /^(localhost|127(\.\d+){3}|\[::1\])$/;

export const isLoopbackHostname = (hostname: string): boolean => LOOPBACK_HOSTNAME.test(hostname);

/** Whether requests to this URL cross the network in plaintext. */
export const isUnencrypted = ({ protocol, hostname }: { protocol: string; hostname: string }): boolean =>
  protocol === 'http:' && !isLoopbackHostname(hostname);
