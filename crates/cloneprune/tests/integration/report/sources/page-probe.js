// Uses the page as a reader would, and leaves what it saw in the title.
const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((node) => node.textContent);
const names = () => texts(".function button");
const type = (words) => {
  byId("filter").value = words;
  byId("filter").dispatchEvent(new Event("input"));
};

const seen = { rows: names().length, matches: byId("matches").textContent };
seen.bars = all("#chart .bar > *").filter((part) => part.offsetWidth > 0).length;
all("#functions th button")[0].click();
seen.ascending = names()[0];
all("#functions th button")[0].click();
seen.descending = names()[0];
byId("more").click();
seen.moreRows = names().length;
type("SUM avx2");
seen.filtered = names();
all(".function")[0].click();
seen.place = texts(".function td")[1];
seen.source = texts(".source td:last-child").join("\n");
seen.added = texts(".diff .added").join("\n");
seen.advice = texts("#advice-list pre").join("\n");
seen.strangers = all("img, i").length;
document.title = JSON.stringify(seen).replace(/[<>&]/g, (mark) => `\\u00${mark.charCodeAt().toString(16)}`);
