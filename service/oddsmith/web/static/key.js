// The API key, and the dialog that asks for it. It lives in sessionStorage, so it goes when the tab does.

import { byId } from "./dom.js";

const STORED_AS = "oddsmith-key";
const dialog = byId("key-dialog");
let asking = null;

export const currentKey = () => sessionStorage.getItem(STORED_AS);

/** Resolves to whether a key was given. Calls that need one at the same time share one dialog. */
export function askForKey(reason = "") {
  asking ??= new Promise((resolve) => {
    byId("key-problem").textContent = reason;
    byId("key").value = dialog.returnValue = "";
    dialog.onclose = () => {
      asking = null;
      resolve(dialog.returnValue === "given");
    };
    dialog.showModal();
  });
  return asking;
}

dialog.addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem(STORED_AS, byId("key").value.trim());
  dialog.close("given");
});
