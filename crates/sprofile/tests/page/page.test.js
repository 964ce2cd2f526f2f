// The page of `sprofile report --html`, in real browsers. Run it with scripts/test-page.

import access from "./access.js";
import { inEveryBrowser } from "./browser.js";
import contents from "./contents.js";
import navigation from "./navigation.js";

inEveryBrowser({ ...navigation, ...contents, ...access });
