import { debianProgram } from '../support/programs.js'

/** From Debian 13 on, promtool is a package of its own. */
export const findPromtool = () => debianProgram('promtool', ['promtool', 'prometheus'])
