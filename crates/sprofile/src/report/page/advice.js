// What a cause means, and what to do about it.

const withFlagsAsCode = (prose) =>
  prose
    .split(/`([^`]+)`|(?<= )(-[-a-zA-Z][\w=-]*)/)
    .map((part, at) => (at % 3 && part ? element("code", {}, [part]) : part));

const meaningNote = (fate) => fate.explanation && paragraph("note faint", fate.explanation);

const fixNote = (remedy) =>
  remedy && paragraph("note", element("b", {}, ["Fix: "]), ...withFlagsAsCode(remedy));
