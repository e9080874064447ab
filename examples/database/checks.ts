// Checks of your own for `quorum-drill explore --checks examples/database/checks.ts`.
import { exploreChecks } from "quorum-drill";

export default exploreChecks({
  ignore: ["Database:status"],
  checks: [
    {
      id: "keys-come-in-pairs",
      promise: "a Database has both of its keys, or neither",
      judge({ objects }) {
        const names = objects("Secret").map(({ metadata }) => metadata.name);
        return names
          .filter((name) => name.endsWith("-ssl") && !names.includes(`${name}-internal`))
          .map((name) => `${name} is alone`);
      },
    },
  ],
});
