// A table whose rows open something. See frame/rows.py.

/** @param {Mounted<{ name: string, columns: { title: string, help: string, align: string }[], rows: string[][] }>} component */
export default function ({ data, parentElement, setTriggerValue }) {
  const table = /** @type {HTMLTableElement} */ (parentElement.querySelector("table"));
  const drawn = JSON.stringify(data);
  if (parentElement.drawn === drawn) return;
  parentElement.drawn = drawn;
  table.replaceChildren();
  table.ariaLabel = data.name;
  const head = table.createTHead().insertRow();
  for (const { title, help, align } of data.columns)
    head.append(Object.assign(document.createElement("th"), { textContent: title, title: help, className: align }));
  const body = table.createTBody();
  for (const [index, cells] of data.rows.entries()) {
    const row = body.insertRow();
    row.onclick = () => setTriggerValue("row", index);
    const opener = Object.assign(document.createElement("button"), { tabIndex: index ? -1 : 0 });
    for (const [column, text] of cells.entries()) {
      const cell = Object.assign(row.insertCell(), { title: text, className: data.columns[column].align });
      cell.appendChild(column ? document.createElement("span") : opener).textContent = text;
    }
    row.onkeydown = (event) => {
      const to = { ArrowDown: index + 1, ArrowUp: index - 1, Home: 0, End: data.rows.length - 1 }[event.key];
      if (to === undefined || !body.rows[to]) return;
      event.preventDefault();
      body.rows[to].querySelector("button")?.focus();
    };
  }
}
