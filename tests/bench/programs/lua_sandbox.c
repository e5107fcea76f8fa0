// Runs a Lua script without files or the operating system, in limited steps and memory.
#include <stdint.h>
#include <stdlib.h>

#include "lauxlib.h"
#include "lualib.h"

static void *allocate(void *context, void *block, size_t old_size, size_t size) {
  size_t *used = context, after = *used - (block ? old_size : 0) + size;
  if (size > 1 << 24 || after > 1 << 24) return NULL;
  *used = after;
  if (size) return realloc(block, size);
  free(block);
  return NULL;
}

static void stop(lua_State *lua, lua_Debug *where) { (void)where, luaL_error(lua, "too many steps"); }

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static const luaL_Reg libraries[] = {{"_G", luaopen_base},       {"coroutine", luaopen_coroutine}, {"table", luaopen_table},
                                       {"string", luaopen_string}, {"math", luaopen_math},           {"utf8", luaopen_utf8}};
  static const char *const removed[] = {"dofile", "load", "loadfile", "print"};
  size_t used = 0;
  lua_State *lua = lua_newstate(allocate, &used);
  for (size_t i = 0; i < sizeof libraries / sizeof *libraries; i++) luaL_requiref(lua, libraries[i].name, libraries[i].func, 1);
  for (size_t i = 0; i < sizeof removed / sizeof *removed; i++) {
    lua_pushnil(lua);
    lua_setglobal(lua, removed[i]);
  }
  lua_settop(lua, 0);
  lua_sethook(lua, stop, LUA_MASKCOUNT, 100000);
  if (luaL_loadbufferx(lua, (const char *)data, size, "input", "t") == LUA_OK) lua_pcall(lua, 0, 0, 0);
  lua_close(lua);
  return 0;
}
