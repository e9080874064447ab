import type { OutgoingHttpHeaders } from "node:http";
import { badKubeconfig, type UserEntry } from "./kubeconfig-files.js";

export interface Identity {
  user: string;
  groups?: string[];
  uid?: string;
  extra?: Record<string, string[]>;
}

export function impersonatedBy(user: UserEntry): Identity | undefined {
  const [groups, uid, extra] = [user["as-groups"] ?? [], user["as-uid"], user["as-user-extra"]];
  if (user.as) return { user: user.as, groups, ...(uid && { uid }), ...(extra && { extra }) };
  // Going on would use the real user's rights, which these fields are there to narrow.
  if (uid || groups.length > 0 || Object.keys(extra ?? {}).length > 0) {
    throw badKubeconfig(
      'the user has as-uid, as-groups or as-user-extra, but no "as" that names a user to impersonate',
    );
  }
  return undefined;
}

export function impersonationHeaders({ user, groups = [], uid, extra = {} }: Identity): OutgoingHttpHeaders {
  const headers: OutgoingHttpHeaders = { "impersonate-user": user };
  if (groups.length > 0) headers["impersonate-group"] = groups;
  if (uid) headers["impersonate-uid"] = uid;
  for (const [key, values] of Object.entries(extra)) headers[`impersonate-extra-${asHeaderName(key)}`] = values;
  return headers;
}

/** The API server undoes percent-encoding. `encodeURIComponent` spares parentheses, which a header's name cannot hold. */
const asHeaderName = (key: string): string => encodeURIComponent(key).replaceAll("(", "%28").replaceAll(")", "%29");
