const SECRET_NAME = /KEY|TOKEN|SECRET|PASS|CREDENTIAL|AUTH(?!ORS?(_|$))/i;
/** Names of locations and identities, such as NEXTAUTH_URL or AUTH_CLIENT_ID. Only an embedded password is secret. */
const PUBLIC_NAME =
  /(^|_)(URL|URI|HOST|DOMAIN|ID|NAME|USER(NAME)?|EMAIL|REALM|ISSUER|AUDIENCE|TYPE|MODE|METHOD|PROVIDER|FILE|PATH|DIR|PREFIX)$/i;

/** Whether a variable with this name probably holds a secret. */
export const isSecretName = (name: string): boolean =>
  /WEBHOOK/i.test(name) || (SECRET_NAME.test(name) && !PUBLIC_NAME.test(name));
