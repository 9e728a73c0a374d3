// The control of a comparison's page.

document.getElementById("copy")?.addEventListener("click", () => {
  const command = document.getElementById("command");
  getSelection().selectAllChildren(command);
  // Where the browser refuses, the command is at least selected.
  navigator.clipboard?.writeText(command.textContent).catch(() => {});
});
