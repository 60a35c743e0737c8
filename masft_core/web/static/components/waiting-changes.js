// Counts the changes that wait in this browser, which only it knows: see review/state/outbox.js.

/** @param {Mounted<{ prefix: string, told: number }>} component */
export default function ({ data, setStateValue }) {
  let told = data.told;
  const look = () => {
    const ours = Object.keys(localStorage).filter((key) => key.startsWith(data.prefix));
    const count = ours.filter((key) => key.includes("/outbox/")).length;
    if (count !== told) setStateValue("count", (told = count));
  };
  look();
  const timer = setInterval(look, 1000);
  return () => clearInterval(timer);
}
