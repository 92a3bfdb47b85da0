// HiGlass 2.3.5 expects this global, which React's browser build does not define.
{
  const jsx = (type, props, key) =>
    React.createElement(type, key === undefined ? props : { ...props, key });
  window.ReactJSXRuntime = { jsx, jsxs: jsx, get Fragment() { return React.Fragment; } };
}
