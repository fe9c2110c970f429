const list = document.querySelector("ol");
const cards = [...list.children];

document.querySelector("nav")?.addEventListener("click", ({ target }) => {
  const key = target.dataset.key;
  if (!key) return;
  const first = key === "place" ? 1 : -1;
  const order = target.dataset.order ? -target.dataset.order : first;
  for (const button of target.parentNode.children) delete button.dataset.order;
  target.dataset.order = order;
  const keyed = cards.map((card, place) => [key === "place" ? place : +card.dataset[key], card]);
  keyed.sort((a, b) => order * (a[0] - b[0]));
  list.replaceChildren();
  for (const [, card] of keyed) list.append(card);
});

// One player at a time, in the place of its thumbnail.
list.addEventListener("click", (click) => {
  const card = click.target.closest("li");
  const link = card?.querySelector(".clip");
  if (!link || !click.target.closest("img, .clip") || click.ctrlKey || click.metaKey) return;
  click.preventDefault();
  const playing = list.querySelector("video");
  playing?.thumbnail && playing.replaceWith(playing.thumbnail);
  const thumbnail = card.querySelector("img");
  const video = Object.assign(document.createElement("video"), {
    src: link.href, poster: thumbnail.src, controls: true, autoplay: true, playsInline: true, thumbnail,
  });
  video.onerror = () => { location.href = link.href; }; // a codec that this browser lacks
  thumbnail.replaceWith(video);
});

document.querySelector("svg")?.addEventListener("click", (click) => {
  const { dataset } = click.currentTarget, box = click.currentTarget.getBoundingClientRect();
  const time = +dataset.start + (click.clientX - box.left) / box.width * dataset.length;
  const distance = ({ dataset: { start, length } }) => Math.max(start - time, time - start - length);
  const nearest = cards.reduce((a, b) => (distance(b) < distance(a) ? b : a), cards[0]);
  list.querySelector(".chosen")?.classList.remove("chosen");
  nearest?.classList.add("chosen");
  nearest?.scrollIntoView({ block: "center" });
});
