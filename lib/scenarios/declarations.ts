// For a command that needs only what the scenarios declare. So that it starts quickly, the build replaces this line by
// an import of each one's scenario.ts.
import "./index.js";
