// What Mocha is given in place of the user's file, which it could not load by itself.
import { readAssignment } from "../engine/assignment.js";
import { loadOwnModule } from "./compile.js";

await loadOwnModule(readAssignment()?.config.suiteFile ?? "");
