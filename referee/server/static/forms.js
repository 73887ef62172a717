// Sends each form to the JSON API that it names. Answers only ever become text.
"use strict";

async function callApi(path, body) {
  const options = body instanceof FormData ? { body } : { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  let response, answer;
  try {
    response = await fetch(path, body ? { method: "POST", ...options } : {});
    answer = await response.json();
  } catch {
    throw new Error("The server did not answer. Try again.");
  }
  if (response.ok) return answer;
  throw Object.assign(new Error(answer.error[0].toUpperCase() + answer.error.slice(1)), { status: response.status });
}

{
  // With its offset, so that the config reads as the host meant it.
  function withOffset(local) {
    const ahead = -new Date(local).getTimezoneOffset();
    const two = (number) => String(Math.floor(number)).padStart(2, "0");
    const offset = `${ahead < 0 ? "-" : "+"}${two(Math.abs(ahead) / 60)}:${two(Math.abs(ahead) % 60)}`;
    return `${local.length > 16 ? local : `${local}:00`}${offset}`;
  }

  async function bodyOf(form) {
    const file = form.querySelector("[type=file]")?.files[0];
    if (file) {
      await callApi(`${form.dataset.api}/allowed?size=${file.size}`);
      return new FormData(form);
    }
    const fields = JSON.parse(form.dataset.fields ?? "{}");
    for (const { name, value, type, dataset } of form.querySelectorAll("[name]")) {
      if ("list" in dataset) fields[name] = [...(fields[name] ?? []), ...value.split("\n").filter((line) => line.trim())];
      else fields[name] = type === "datetime-local" ? withOffset(value) : value;
    }
    return fields;
  }

  function show(place, text) {
    place.hidden = false;
    (place.querySelector("pre") ?? place).textContent = text;
  }

  document.addEventListener("submit", async (event) => {
    event.preventDefault();
    const form = event.target;
    const [button, alert] = [form.querySelector("button"), form.querySelector("[role=alert]")];
    button.disabled = true;
    alert.textContent = "";
    try {
      const answer = await callApi(form.dataset.api, await bodyOf(form));
      // The server keeps only a hash of the token, so the next page gets the link from here.
      if (answer.link) sessionStorage.setItem("referee-link", answer.link);
      if (answer.invites) show(form.querySelector("pre"), answer.invites.map((each) => `${each.name}\t${each.link}`).join("\n"));
      if (form.id !== "challenge" && form.id !== "sit") form.reset();
      if (form.id === "sign-out") sessionStorage.removeItem("referee-link");
      if (form.dataset.then) location.assign(form.dataset.then);
      document.dispatchEvent(new CustomEvent("sent", { detail: answer }));
    } catch (error) {
      alert.textContent = error.message;
    }
    button.disabled = false;
  });

  const [notice, link] = [document.getElementById("new-link"), sessionStorage.getItem("referee-link")];
  if (notice && link) show(notice, link);
}
