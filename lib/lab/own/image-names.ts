const repositoryOf = (fullName: string): string => fullName.replace(/:[^:/]*$/, "");

/** As a container runtime completes it, but with no digest: `nginx` is `docker.io/library/nginx:latest`. */
export function fullImageName(reference: string): string {
  const name = reference.replace(/@.*/, "");
  const hasRegistry = /^(localhost|[^/]*[.:][^/]*)\//.test(name);
  const full = (hasRegistry ? name : `docker.io/${name}`).replace(/^docker\.io\/(?=[^/]+$)/, "docker.io/library/");
  return full === repositoryOf(full) ? `${full}:latest` : full;
}

/** The one of that name, or else the only one of its repository, since a build seldom has the tag of the manifests. */
export function loadedImageFor(reference: string | undefined, loaded: readonly string[]): string | undefined {
  const wanted = fullImageName(reference ?? "");
  if (loaded.includes(wanted)) return wanted;
  // podman puts a local build under localhost/.
  const stemOf = (name: string): string => repositoryOf(name).replace(/^(localhost|docker\.io(\/library)?)\//, "");
  const [only, other] = new Set(loaded.filter((name) => stemOf(name) === stemOf(wanted)));
  return other === undefined ? only : undefined;
}
