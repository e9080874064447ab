/** From OpenSSH 9.8 sshd is several programs. By the option that says where each is. */
export const SSHD_HELPERS = { SshdSessionPath: "sshd-session", SshdAuthPath: "sshd-auth" };
